"""Work that is done a batch at a time: where the batches wait, and what runs them."""
