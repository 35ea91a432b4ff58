//! The trial's rules as pure values: no I/O and no clock.
