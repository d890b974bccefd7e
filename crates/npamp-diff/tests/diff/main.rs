//! Comparing descriptions, and showing the changes.

mod classes;
mod files;
mod forms;
mod limits;
mod lists;
mod properties;
mod public;
mod references;
mod support;
