"""`make acceptance`: tries the collection on a real cluster, in a range of ids and a pool of its own."""
