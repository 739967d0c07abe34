//! Prefers the node with the lowest price label.

use scoria_sdk::{Node, Plugin, Pod, Scale, Score};

#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cheapest {
    price_label: String,
    /// For a node whose label is missing, or is no price.
    default_price: f64,
}

impl Plugin for Cheapest {}

impl Score for Cheapest {
    // The cheapest node that passes gets 100, and the dearest 0.
    const SCALE: Scale = Scale::MinToMax;

    fn score(&self, _pod: &Pod, node: Node) -> f64 {
        let price = node.label(&self.price_label).and_then(|text| text.parse().ok());
        -price.filter(|price| (0.0..1e9).contains(price)).unwrap_or(self.default_price)
    }
}

scoria_sdk::export!(Cheapest: Score);

#[test]
fn a_lower_price_scores_higher() {
    use scoria_sdk::testing::{Harness, TestNode, TestPod};

    let harness = Harness::<Cheapest>::new(r#"{"priceLabel": "price", "defaultPrice": 50}"#);
    for (name, price) in [("dear", "32.77"), ("cheap", "9.5"), ("garbled", "NaN")] {
        harness.add(TestNode::new(name).label("price", price));
    }
    harness.add(TestNode::new("unpriced")).add(TestPod::new("p"));
    assert_eq!(harness.scores("p"), [-32.77, -9.5, -50.0, -50.0]);
}
