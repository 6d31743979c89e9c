from cdmf.cli.main import start

start()
