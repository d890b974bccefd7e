/// The classes of [`Error`](crate::Error). Each has the number of the command's exit status.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file, key or port of this machine.
    Local = 1,
    /// The caller's mistake.
    Usage = 2,
    /// The origin was not reached, or is not the one named.
    NoAssociation = 3,
    /// The origin was reached, but delivered nothing whole.
    Carriage = 4,
    /// Delivered, but not trusted.
    NotTrusted = 5,
    /// An origin has other octets than those that were approved.
    Changed = 6,
}
