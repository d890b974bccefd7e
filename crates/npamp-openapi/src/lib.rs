#![doc = include_str!("../README.md")]

mod bundle;
pub mod classes;
mod context;
mod crawler;
mod file;
mod graph;
mod outline;
mod output;
mod reference;
mod scopes;
mod warnings;

pub use crawler::Crawler;
pub use warnings::{Warnings, quoted};
