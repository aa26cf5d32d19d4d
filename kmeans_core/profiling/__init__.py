"""What the clusters are: profiles, names, worth, members, rules and the typing tool."""
