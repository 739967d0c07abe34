//! The matrix that `nvidia-smi topo -m` prints.

use compact_str::format_compact;

use super::neutral::{DeviceRecord, PoolRecord};
use super::shared_gpus::NVIDIA;

/// The scores of PCIe paths, on the scale of NVIDIA's own allocator.
const PATHS: [(&str, u16); 7] =
    [("X", 0), ("SYS", 10), ("SOC", 10), ("NODE", 20), ("PHB", 30), ("PXB", 40), ("PIX", 50)];
const PER_NVLINK: u16 = 100;

fn score(cell: &str) -> Option<u16> {
    match cell.strip_prefix("NV") {
        Some(links) => links.parse::<u16>().ok()?.checked_mul(PER_NVLINK),
        None => PATHS.iter().find(|(name, _)| *name == cell).map(|(_, score)| *score),
    }
}

/// The pool that the matrix describes, or what is wrong with it.
pub fn read(text: &str) -> Result<PoolRecord, String> {
    let is_gpu = |word: &str| word.strip_prefix("GPU").is_some_and(|id| id.parse::<u32>().is_ok());
    // The heading names GPUs too, but no link follows its first one.
    let rows = text
        .lines()
        .enumerate()
        .map(|(at, line)| (at + 1, Vec::from_iter(line.split_whitespace())));
    let is_row = |cells: &[&str]| matches!(cells, [name, next, ..] if is_gpu(name) && !is_gpu(next) && (*next == "X" || *name != "GPU0"));
    let rows: Vec<(usize, Vec<&str>)> = rows.filter(|(_, cells)| is_row(cells)).collect();
    if rows.is_empty() {
        return Err(
            "there is no row such as \"GPU0 X NV1\"; give it the output of `nvidia-smi topo -m`"
                .into(),
        );
    }
    let mut record = PoolRecord { resource: NVIDIA.into(), ..PoolRecord::default() };
    for (index, (line, cells)) in rows.iter().enumerate() {
        if cells[0] != format!("GPU{index}") || cells.get(index + 1) != Some(&"X") {
            return Err(format!(
                "line {line}: expected GPU{index}, with X in its own column; give one node's matrix"
            ));
        }
        let link = |at: usize| {
            let cell = cells.get(at).copied().unwrap_or_default();
            score(cell).ok_or_else(|| {
                format!("line {line}: {cell:?} is not a link such as NV2, PIX or SYS")
            })
        };
        record.links.push((1..=rows.len()).map(link).collect::<Result<_, _>>()?);
        // After the links to GPUs and network cards come the CPUs, and then the NUMA node.
        let numa = cells[1..].iter().skip_while(|cell| score(cell).is_some()).nth(1);
        let numa = numa.and_then(|cell| cell.parse().ok());
        record.devices.push(DeviceRecord { id: format_compact!("{index}"), numa, healthy: None });
    }
    let heading = text.lines().take(rows[0].0 - 1).filter(|line| line.contains("GPU0")).last();
    let columns =
        heading.map(|line| line.split_whitespace().skip_while(|word| !word.contains("GPU0")));
    if columns.is_some_and(|columns| {
        1 + columns.filter(|word| is_gpu(word) && *word != "GPU0").count() > rows.len()
    }) {
        return Err(format!("the matrix is cut off after {} rows", rows.len()));
    }
    record.pool().map(|_| record)
}
