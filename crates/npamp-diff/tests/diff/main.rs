//! Comparing descriptions, and showing the changes.

mod classes;
mod files;
mod forms;
mod limits;
mod lists;
mod properties;
mod public;
mod readers;
mod references;
mod support;
mod targets;
mod uris;
