//! Synthetic studies, for trying the product and for training.
