//! The verbs, called as an application calls them.

mod consumer;
mod examples;
mod overlap;
mod project;
mod publisher;
mod servers;
mod support;
mod watch;
