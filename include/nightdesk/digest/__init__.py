"""The nightly digest: each forum is rendered once, and joined into a mail for each reader."""
