from vitrail.cli.app import main

main()
