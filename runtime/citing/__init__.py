"""Evidence travels by reference: passages get labels, and the labels in a reply become citations."""
