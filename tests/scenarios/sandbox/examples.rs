//! The plugins in `examples/plugins` build, and have their effect through `--plugin`.

use super::plugin_flag;
use crate::manifests::*;
use crate::support::*;

#[test]
fn cheapest_node_fills_nodes_in_order_of_price() {
    let documents = [
        plugins("{name: cheap, arguments: {priceLabel: price, defaultPrice: 20}}"),
        Node::new("n1", 1).labels("price: '32.77'").yaml(),
        Node::new("n2", 1).yaml(),
        Node::new("n3", 1).labels("price: '9.5'").yaml(),
        group_of("g", 3, 1, 0, ""),
    ];
    let report =
        simulate_with(&documents, &["--plugin", &plugin_flag("cheap", "example-cheapest-node")]);
    assert_eq!(
        ["g-w-0", "g-w-1", "g-w-2"].map(|pod| report.node_of(pod)),
        ["n3", "n2", "n1"].map(Some)
    );
}

#[test]
fn maintenance_keeps_pods_off_a_node_while_it_has_the_label() {
    let documents = [
        plugins("{name: maintenance}"),
        Node::new("n1", 2).labels("example.com/maintenance: 'true'").yaml(),
        Node::new("n1", 2).annotations(&submit_at(60)).yaml(),
        Node::new("n2", 1).yaml(),
        group_of("g", 2, 1, 0, ""),
    ];
    let flag = plugin_flag("maintenance", "example-maintenance");
    let during = simulate_with(&documents, &["--plugin", &flag, "--until", "59s"]);
    assert_eq!(during.nodes_of("g"), ["n2"]);
    assert_mentions(message(during.pod("g-w-1")), &["1 node(s) were under maintenance"]);
    assert_eq!(simulate_with(&documents, &["--plugin", &flag]).bound_at(["g-w-1"]), [Some(60)]);
}
