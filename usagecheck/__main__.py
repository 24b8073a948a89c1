from usagecheck.cli.main import run

run()
