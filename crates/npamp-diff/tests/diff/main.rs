//! Comparing descriptions, and showing the changes.

mod classes;
mod files;
mod forms;
mod limits;
mod lists;
mod moves;
mod properties;
mod public;
mod readers;
mod references;
mod summary;
mod support;
mod targets;
mod uris;
