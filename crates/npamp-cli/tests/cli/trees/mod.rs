//! Descriptions in many files.

mod altered;
mod bundling;
mod carriage;
mod hostile;
mod references;
mod signers;
mod support;
