//! Where a conf does not do quite what it does in Volcano, from the manual's table.

const PAGE: &str = include_str!("../../../docs/differences.md");

/// The last cell of the row for this action, plugin or flag.
fn row(name: &str) -> Option<&'static str> {
    let quoted = format!("`{name}`");
    PAGE.lines().find_map(|line| match Vec::from_iter(line.split('|'))[..] {
        [_, _, names, _, text, _] if names.contains(&quoted) => Some(text.trim()),
        _ => None,
    })
}

/// One sentence for each difference of an action or a stock plugin.
pub fn of(name: &str) -> impl Iterator<Item = &'static str> {
    row(name).unwrap_or_default().split_inclusive(". ").map(str::trim_end)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ingest::conf;
    use crate::sandbox::Library;

    #[test]
    fn every_action_flag_and_stock_plugin_has_a_row() {
        let names = conf::names::known_names().chain(Library::stock_names());
        assert_eq!(Vec::from_iter(names.filter(|name| row(name).is_none())), [""; 0]);
    }
}
