from cdmf.cli.main import main

main(prog_name="cdmf")
