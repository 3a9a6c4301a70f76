"""Getting posts to the places outside where people read them."""
