"""Short ways to a row's cluster, for people who will not run the model: rules and a typing tool."""
