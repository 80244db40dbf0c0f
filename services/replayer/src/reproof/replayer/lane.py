from reproof.shared.jobs.lane import Lane

REPLAYER = Lane("replayer", kinds=())
