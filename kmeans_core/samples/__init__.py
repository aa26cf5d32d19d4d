"""Tables to try the product on."""
