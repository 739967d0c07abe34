//! The plugins' plans for where a gang lies, joined into one. A fault fails closed.

use std::sync::Arc;

use super::{Objection, Policy};
use crate::sandbox::{Arrangement, Block, Fault, Refusal};
use crate::snapshot::{JobId, PodId, Snapshot};

fn confines_blocks(plan: &Arrangement) -> bool {
    plan.whole.inner.iter().flat_map(Block::all).any(|block| block.within.is_some())
}

impl Policy {
    /// Whether any plugin has a say in where gangs lie.
    pub fn arranges(&self) -> bool {
        !self.domains.is_empty()
    }

    /// Each plugin's area for the whole gang lies within that of the one before. The blocks are
    /// those of the plugin that confines some, else the first that are given. `None` for anywhere.
    pub fn arrange(
        &mut self,
        snapshot: &Arc<Snapshot>,
        job: JobId,
        pods: &[PodId],
    ) -> Result<Result<Option<Arrangement>, Box<Objection>>, Fault> {
        let ids: Vec<u32> = pods.iter().map(|pod| pod.0).collect();
        let mut plans: Vec<(Arc<str>, Arrangement)> = Vec::new();
        for seat in &self.domains {
            let answer =
                self.panel.ask(seat.plugin, |plugin| plugin.arrange(snapshot, job, &ids))?;
            let Some(answer) = answer else { continue };
            let plugin = Arc::clone(self.panel.plugins[seat.plugin].name());
            let rival = plans.iter().find(|(_, plan)| confines_blocks(plan));
            let refusal = match (answer, rival) {
                (Ok(plan), Some((rival, _))) if confines_blocks(&plan) => Refusal::lasting(
                    "ConflictingTopology",
                    format!("both {rival} and {plugin} divide its pods into blocks"),
                    "Give the job one kind of block: sub-groups, or those of its Ascend settings.",
                ),
                (Ok(plan), _) => {
                    plans.push((plugin, plan));
                    continue;
                }
                (Err(refusal), _) => refusal,
            };
            return Ok(Err(Box::new(Objection { plugin, refusal })));
        }
        let has_blocks =
            |plan: &Arrangement| !plan.whole.inner.is_empty() || !plan.held_back.is_empty();
        let innermost = (plans.iter().position(|(_, plan)| confines_blocks(plan)))
            .or_else(|| plans.iter().position(|(_, plan)| has_blocks(plan)))
            .or(plans.len().checked_sub(1));
        let Some((_, mut joined)) = innermost.map(|at| plans.remove(at)) else {
            return Ok(Ok(None));
        };
        for (_, plan) in plans.into_iter().rev() {
            joined.keeps_limits |= plan.keeps_limits;
            if let Some(within) = plan.whole.within {
                joined.whole =
                    Block { inner: vec![joined.whole], within: Some(within), ..Block::default() };
            }
        }
        Ok(Ok(Some(joined)))
    }
}
