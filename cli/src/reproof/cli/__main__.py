from reproof.cli.main import main

main()
