use std::fmt;

use crate::EnvelopeFault;

/// The SafetyLabel TLV (BRIDGE §7). It states intent and does not replace authorization.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct SafetyLabel {
    /// What the request may do.
    pub effect: Effect,
    /// An advisory hint at the resource, at most 255 octets.
    pub scope: String,
}

impl SafetyLabel {
    pub(crate) fn decode(value: &[u8]) -> Result<Self, EnvelopeFault> {
        let parse = || {
            let ([effect, len], scope) = value.split_first_chunk()?;
            let effects = [
                Effect::ReadOnly,
                Effect::IdempotentWrite,
                Effect::NonIdempotentWrite,
                Effect::Destructive,
            ];
            let scope =
                str::from_utf8(scope).ok().filter(|scope| scope.len() == usize::from(*len))?;
            Some(Self { effect: *effects.get(usize::from(*effect))?, scope: scope.to_owned() })
        };
        parse().ok_or(EnvelopeFault::SafetyLabel)
    }

    pub(crate) fn encode(&self) -> Result<Vec<u8>, EnvelopeFault> {
        let len = u8::try_from(self.scope.len()).map_err(|_| EnvelopeFault::SafetyLabel)?;
        Ok([&[self.effect as u8, len], self.scope.as_bytes()].concat())
    }
}

/// How far an operation changes state. Later ones are more severe.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Effect {
    /// It changes nothing.
    ReadOnly = 0,
    /// Repeating it changes nothing more.
    IdempotentWrite = 1,
    /// Each repetition changes state.
    NonIdempotentWrite = 2,
    /// It may destroy state.
    Destructive = 3,
}

impl Effect {
    /// The effect to assume for an operation that is known to change state: the label's, or
    /// `Destructive` when the label is absent or claims `read_only` (the fail-safe of BRIDGE §7).
    pub fn of_mutation(label: Option<&SafetyLabel>) -> Self {
        label
            .map(|label| label.effect)
            .filter(|&effect| effect != Self::ReadOnly)
            .unwrap_or(Self::Destructive)
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            ["read_only", "idempotent_write", "non_idempotent_write", "destructive"]
                [*self as usize],
        )
    }
}
