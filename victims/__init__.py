"""Whatever answers queries: a transformer, a function, a server or a prompted model."""
