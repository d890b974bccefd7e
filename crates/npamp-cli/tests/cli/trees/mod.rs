//! Descriptions in many files.

mod altered;
mod any_file;
mod bundling;
mod carriage;
mod hostile;
mod references;
mod signers;
mod support;
mod within;
