//! GPU capacity that a node's free cpu or memory could not feed.
//!
//! It is worked out for every node and every pod, so the mix is first boiled down to tables.

use std::cell::RefCell;

use scoria_sdk::hardware::Demand;

use crate::UNUSABLE;

/// Sixteen to each doubling, up to 2⁶⁴.
const STEPS: usize = 1024;
const ONE: u64 = 1.0_f64.to_bits();
const STEP_BITS: u32 = 48;

#[inline(always)]
fn step(amount: f64) -> usize {
    (((amount + 1.0).to_bits().wrapping_sub(ONE)) >> STEP_BITS) as usize % STEPS
}

/// A part of the pods, by an amount. It falls as the amount rises.
struct Table(Box<[f32; STEPS]>);

impl Table {
    fn new(mix: &[Demand], part: impl Fn(f64, &Demand) -> f64) -> Self {
        let (total, mut table) =
            (mix.iter().map(|own| own.pods).sum::<f64>(), Box::new([0.0; STEPS]));
        for (step, cell) in (0_u64..).zip(table.iter_mut()) {
            let middle = f64::from_bits(ONE + (step << STEP_BITS) + (1 << (STEP_BITS - 1))) - 1.0;
            *cell =
                (mix.iter().map(|own| own.pods * part(middle, own)).sum::<f64>() / total) as f32;
            if *cell == 0.0 {
                break;
            }
        }
        Self(table)
    }
}

pub struct Hunger {
    /// By free cpu, and by free memory, for each whole GPU: the part of the GPUs that would go unfed.
    unfed: [Table; 2],
    /// By free cpu, and by free memory: the part of the pods that would not fit at all.
    unfit: [Table; 2],
    /// By row: what was last free, and what that strands.
    known: RefCell<Vec<([f64; 3], f64)>>,
}

impl Hunger {
    /// `None` while no pod has asked for a device.
    pub fn new(mix: &[Demand]) -> Option<Self> {
        let needs: [fn(&Demand) -> f64; 2] = [|own| own.cpu, |own| own.memory];
        let per_gpu =
            |own: &Demand| 1000.0 / (f64::from(own.devices) * f64::from(own.portion.max(1)));
        (!mix.is_empty()).then(|| Self {
            unfed: needs.map(|need| {
                Table::new(mix, |free, own| (1.0 - free / (need(own) * per_gpu(own))).max(0.0))
            }),
            unfit: needs.map(|need| Table::new(mix, |free, own| f64::from(free < need(own)))),
            known: RefCell::default(),
        })
    }

    #[inline(always)]
    fn stranded(&self, [gpus, cpu, memory]: [f64; 3]) -> f64 {
        if gpus <= 0.0 {
            return 0.0;
        }
        let worse = |[of_cpu, of_memory]: &[Table; 2], scale: f64| {
            let (a, b) = (of_cpu.0[step(cpu * scale)], of_memory.0[step(memory * scale)]);
            f64::from(if a < b { b } else { a })
        };
        gpus * (worse(&self.unfed, 1000.0 / gpus) + UNUSABLE * worse(&self.unfit, 1.0))
    }

    /// By how much `asked` raises what is stranded, given a node's row and what it has free. Both
    /// are thousandths of a GPU, cpu and memory.
    #[inline(always)]
    pub fn rises(&self, asked: [f64; 3]) -> impl FnMut(usize, [f64; 3]) -> f64 {
        let mut known = self.known.borrow_mut();
        move |row, free| {
            if known.len() <= row {
                known.resize(row + 1, ([0.0; 3], 0.0));
            }
            let (was, before) = &mut known[row];
            if (was[0] != free[0]) | (was[1] != free[1]) | (was[2] != free[2]) {
                (*was, *before) = (free, self.stranded(free.map(|amount| amount.max(0.0))));
            }
            // The host asks only about nodes with room, but they may be short of what the pod lacks.
            let left = |at: usize| if free[at] > asked[at] { free[at] - asked[at] } else { 0.0 };
            self.stranded([left(0), left(1), left(2)]) - *before
        }
    }
}
