"""Where the jobs run: in this process, in a pool of workers, or on Ray."""
