use scoria_sdk::testing::{Harness, TestJob, TestPod};

use super::*;

#[test]
fn any_spent_budget_protects() {
    let harness = Harness::<Budgets>::new("{}");
    let stance = |pod| {
        harness.add(TestJob::new("asker")).add(pod).stance(Purpose::Preempt, "asker", &[], "p")
    };
    assert_eq!(stance(TestPod::new("p")), Stance::Abstain);
    assert_eq!(stance(TestPod::new("p").budget("wide", 1)), Stance::Abstain);
    assert_eq!(
        stance(TestPod::new("p").budget("wide", 1).budget("tight", 0)),
        Stance::Protect("PodDisruptionBudget tight allows no more disruptions".into())
    );
}
