use std::fmt;
use std::str::FromStr;

use npamp_wire::Generation;

/// A security profile. Later ones are stronger.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
#[non_exhaustive]
pub enum Profile {
    /// X25519MLKEM768, SHA-256 and Ed25519.
    Standard = 1,
    /// SecP384r1MLKEM1024, SHA-384, ML-DSA-87 or Ed25519, and both AEADs in turn.
    High = 2,
    /// As High, with ML-DSA-87 only and the shortest key lifetimes.
    Sovereign = 3,
}

impl Profile {
    /// Every profile, the weakest first.
    pub const ALL: &[Self] = &[Self::Standard, Self::High, Self::Sovereign];

    /// Whether the generation specifies this profile fully.
    pub fn is_offered_on(self, generation: Generation) -> bool {
        self == Self::Standard || generation.rules().higher_profiles
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Standard => "standard",
            Self::High => "high",
            Self::Sovereign => "sovereign",
        })
    }
}

impl FromStr for Profile {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.iter().find(|profile| profile.to_string().eq_ignore_ascii_case(name));
        found.copied().ok_or("use standard, high or sovereign")
    }
}
