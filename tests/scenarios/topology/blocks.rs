//! Ascend jobs of many blocks.

use super::*;

#[test]
fn a_plan_of_many_blocks_among_many_super_pods_fits_in_an_answer() {
    let node = |id: usize| {
        let node = ascend_node(&format!("n{id}"), "module-a3-8-super-pod", 8);
        with(node, "annotations", json!({"superPodID": id}))
    };
    let job =
        marked(device_gang("new", 170, json!({NPU: 8})), "annotations", json!({"sp-block": 8}));
    assert!(!run([(0..170).map(node).collect(), job]).placed_on("new").contains(&"-"));
}

#[test]
fn inner_blocks_keep_the_reserve_of_the_domain_that_they_lie_in() {
    let levels = "{default: {level1: {label: rack, reservedNode: 1}, level2: {label: hall}}}";
    let conf = conf(&format!(
        "{{actions: allocate, tiers: [{{plugins: [{{name: gang}}, {{name: ascend, arguments: {{resource-level-config: {levels}}}}}]}}]}}"
    ));
    // The rack that fits a block best is in a hall that is too small for the job.
    let nodes = "ax0 ax1 ax2 bx0 bx1 bx2 bx3 by0 by1 by2 by3".split(' ').map(|name| {
        let labels = json!({"hall": &name[..1], "rack": &name[1..2]});
        with(ascend_node(name, "module", 8), "labels", labels)
    });
    let sizes = json!({"huawei.com/affinity-config": "level1=2,level2=4"});
    let job = marked(device_gang("new", 4, json!({NPU: 8})), "annotations", sizes);
    assert_eq!(run([nodes.collect(), job, conf]).placed_on("new"), ["bx0", "bx1", "by0", "by1"]);
}
