"""Reading and writing the files that users have. Nothing here knows what a certificate is."""
