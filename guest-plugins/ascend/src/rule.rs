//! Each family's way of linking chips, and the numbers of chips that it allows a pod.

/// How a node's chips are linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Links {
    /// Rings of four.
    Rings,
    /// Any chips will do.
    Uniform,
    /// Two meshes of eight.
    TwoMeshes,
    /// Meshes of four.
    Quads,
    /// Modules of two dies.
    Pairs,
    /// Inference cards.
    Cards,
    /// Chips with no links between them.
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rule {
    pub links: Links,
    /// In a node.
    pub chips: u32,
}

impl Rule {
    /// From a node's profile or a job's policy, such as `chip8-node16`.
    pub fn named(name: &str) -> Option<Self> {
        let name = match name {
            "module" => return Some(Self { links: Links::Rings, chips: 8 }),
            "module-a3-16" => "chip2-node16",
            _ => name.trim_end_matches("-sp").trim_end_matches("-ra64"),
        };
        let (group, chips) = name.split_once("-node")?;
        let chips = chips.parse().ok().filter(|chips| *chips <= u64::BITS)?;
        let links = match (group, chips) {
            ("chip1", _) => Links::None,
            ("chip2", _) => Links::Pairs,
            ("chip4", 4) => Links::Rings,
            ("chip4", _) => Links::Quads,
            ("chip8", 16) => Links::TwoMeshes,
            ("chip8", _) => Links::Uniform,
            ("card2" | "card4", _) => Links::Cards,
            _ => return None,
        };
        Some(Self { links, chips })
    }

    pub fn is_paired(self) -> bool {
        self.links == Links::Pairs
    }

    /// `distributed` says that the job has other pods with chips.
    pub fn allows(self, count: u32, distributed: bool) -> bool {
        let even = count.is_multiple_of(2);
        match self.links {
            Links::Rings => count <= self.chips && count.is_power_of_two(),
            Links::TwoMeshes => count <= 8 || (count <= self.chips && even),
            Links::Pairs => count <= self.chips && (even || (count == 1 && !distributed)),
            // The policy `chip1-node2` stands for servers of up to four such cards.
            Links::None => count <= self.chips.max(8),
            Links::Uniform | Links::Quads | Links::Cards => count <= self.chips,
        }
    }
}
