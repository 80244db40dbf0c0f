from reproof.shared.jobs.lane import Lane

PROBER = Lane("prober", kinds=())
