//! The `scoria` command.

fn main() {}
