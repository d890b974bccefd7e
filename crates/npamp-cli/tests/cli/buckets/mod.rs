//! Uploads to object storage, and the replicas that serve them.

mod replicas;
mod seaweed;
mod support;
mod uploads;
