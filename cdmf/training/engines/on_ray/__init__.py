"""The Ray engine. Ray is imported here, and to submit jobs, and only when it is used."""
