//! The guard's decisions, with the test as host, server and clock.

mod ambiguity;
mod calls;
mod forms;
mod kinds;
mod listing;
mod pair;
