//! Builds the stock plugins.

fn main() {}
