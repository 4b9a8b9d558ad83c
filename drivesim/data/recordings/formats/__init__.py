"""One reader per format. Each turns a `Table` into `Samples`."""
