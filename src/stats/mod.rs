//! Numerics over slices, one method a file.
