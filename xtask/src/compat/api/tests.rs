//! The comparison, on what the real rustdoc says of small crates.

use std::path::Path;
use std::process::Command;

use super::{Crates, JSON, compare};
use crate::cargo::output;

/// Each line is a released source, today's, and what the fault must say.
#[rustfmt::skip]
const BREAKS: &[[&str; 3]] = &[
    ["pub fn f() {}", "pub fn g() {}", "f is gone"],
    ["pub fn f(_: u8) {}", "pub fn f(_: u16) {}", "f changed"],
    ["pub fn f() -> Option<u8> { None }", "pub fn f() -> Option<i8> { None }", "f changed"],
    ["pub fn f() {}", "pub async fn f() {}", "f changed"],
    ["pub const fn f() {}", "pub fn f() {}", "`const` of"],
    ["pub fn f<T>(_: T) {}", "pub fn f<T>(_: T) where T: Send {}", "f changed"],
    ["pub fn f() -> impl Send + Copy {}", "pub fn f() -> impl Copy {}", "f changed"],
    ["pub const C: u8 = 0;", "pub const C: u16 = 0;", "C changed"],
    ["pub type A = u8;", "pub type A = u16;", "A changed"],
    ["pub struct S; impl S { pub fn m(&self) {} }", "pub struct S; impl S { fn m(&self) {} }", "S::m is gone"],
    ["pub struct S; impl S { pub fn m(&self) {} }", "pub struct S; impl S { pub fn m(&mut self) {} }", "S::m changed"],
    ["pub struct S; impl S { pub const C: u8 = 0; }", "pub struct S;", "S::C is gone"],
    ["pub struct S { pub a: u8, b: u8 }", "pub struct S { a: u8, b: u8 }", "S::a is gone"],
    ["pub struct S(pub u8);", "pub struct S(pub u16);", "S::0 changed"],
    ["pub struct S { pub a: u8 }", "pub struct S { pub a: u8, pub b: u8 }", "fields of"],
    ["pub struct S { pub a: u8 }", "pub struct S { pub a: u8, b: u8 }", "fields of"],
    ["pub struct S(pub u8);", "pub struct S(pub u8, u8);", "fields of"],
    ["pub struct S { pub a: u8 }", "#[non_exhaustive] pub struct S { pub a: u8 }", "fields of"],
    ["#[non_exhaustive] pub enum E { A, B }", "#[non_exhaustive] pub enum E { A }", "E::B is gone"],
    ["pub enum E { A }", "pub enum E { A, B }", "variants of"],
    ["pub enum E { A }", "#[non_exhaustive] pub enum E { A }", "variants of"],
    ["pub enum E { A { a: u8 } }", "pub enum E { A { a: u8, b: u8 } }", "fields of"],
    ["pub enum E { A }", "pub enum E { #[non_exhaustive] A }", "fields of"],
    ["pub enum E { A = 1 }", "pub enum E { A = 2 }", "E::A changed"],
    ["#[derive(Clone)] pub struct S;", "pub struct S;", "Clone for"],
    [
        "#[derive(PartialEq)] pub struct S { a: u8 } impl S { pub const C: Self = S { a: 0 }; }",
        "pub struct S { a: u8 } impl S { pub const C: Self = S { a: 0 }; } impl PartialEq for S { fn eq(&self, _: &S) -> bool { true } }",
        "StructuralPartialEq",
    ],
    ["pub struct S(u8);", "pub struct S(std::rc::Rc<u8>);", "Send for"],
    ["pub struct S(u8);", "pub struct S(std::cell::Cell<u8>);", "Sync for"],
    ["pub trait T {} impl T for () {}", "pub trait T {}", "T for () is gone"],
    ["pub trait T {}", "pub trait T { fn m(&self); }", "T requires changed"],
    ["pub trait T { fn m(&self) {} }", "pub trait T { fn m(&self); }", "T requires changed"],
    ["pub trait T {}", "pub trait T: Send {}", "T changed"],
    ["pub trait T {}", "pub trait T { fn m<A>(&self) {} }", "dyn "],
    ["pub trait T { fn m(_: u8); }", "pub trait T { fn m(_: impl Into<u8>); }", "T::m changed"],
    ["pub struct A; pub fn f(_: A) {}", "pub struct A; pub struct B; pub fn f(_: impl Into<B>) {}", "f changed"],
    ["pub struct A; pub use self::A as B;", "pub struct A; pub struct B;", "B changed"],
    ["pub struct Moved; impl Moved { pub fn lost() {} }", "pub use low::Moved;", "Moved::lost is gone"],
];

/// Each line is a released source, and today's.
#[rustfmt::skip]
const KEPT: &[[&str; 2]] = &[
    ["pub fn f(a: u8) {}", "pub const fn f(b: u8) {} pub fn g() {}"],
    ["pub fn f<T: Send>(_: T) {}", "pub fn f<T>(_: T) where T: Send {}"],
    ["pub fn f(_: u8) {}", "pub fn f(_: impl Into<u8>) {}"],
    ["pub struct S; impl S { pub fn m() -> S { S } }", "mod m { pub struct S; impl S { pub fn m() -> Self { S } } } pub use m::*;"],
    ["#[non_exhaustive] pub enum E { A }", "#[non_exhaustive] pub enum E { A, B }"],
    ["pub struct S { pub a: u8, b: u8 }", "pub struct S { pub a: u8, pub c: u8, d: u8 }"],
    ["#[derive(PartialEq)] pub struct S { a: u8 }", "pub struct S { a: u8 } impl PartialEq for S { fn eq(&self, _: &S) -> bool { true } }"],
    ["pub trait T { fn m(&self); }", "pub trait T { fn m(&self) {} fn n(&self) {} }"],
    [
        "pub struct Config; pub struct Link; impl Link { pub fn new(_: Config) -> Self { Link } } pub fn f(_: &Link) {}",
        "pub struct Config; pub use low::Link; pub fn f(_: &low::Link) {}
         impl From<Config> for low::Config { fn from(_: Config) -> Self { Self } }",
    ],
];

const LOW: &str = "mod private { pub struct Config; pub struct Moved; pub struct Link;
    impl Link { pub fn new(_: impl Into<Config>) -> Self { Link } } }
    pub use private::{Config, Link, Moved};";

#[test]
fn each_break_is_named() {
    let faults = faults(&BREAKS.iter().map(|[old, new, _]| [*old, *new]).collect::<Vec<_>>());
    for (index, [old, new, message]) in BREAKS.iter().enumerate() {
        let is_it = |fault: &String| {
            fault.contains(&format!("top::case{index}::")) && fault.contains(message)
        };
        assert!(faults.iter().any(is_it), "{old} to {new}: no {message:?} in {faults:#?}");
    }
}

#[test]
fn additions_and_moves_between_crates_pass() {
    assert_eq!(faults(KEPT), [""; 0]);
}

fn faults(cases: &[[&str; 2]]) -> Vec<String> {
    let [released, today] = [0, 1].map(|side| {
        let modules = cases.iter().enumerate();
        let source: String = modules
            .map(|(index, case)| format!("pub mod case{index} {{ {} }}", case[side]))
            .collect();
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("low.rs"), LOW).unwrap();
        std::fs::write(dir.path().join("top.rs"), source).unwrap();
        run(dir.path(), "rustc", "low.rs --crate-type lib --emit metadata");
        run(dir.path(), "rustdoc", &format!("low.rs -o . {JSON}"));
        run(dir.path(), "rustdoc", &format!("top.rs -o . --extern low=liblow.rmeta {JSON}"));
        // The lower crate is new today.
        Crates::read(dir.path(), ["top", "low"].into_iter().take(side + 1)).unwrap()
    });
    compare(&released, &today).unwrap()
}

fn run(dir: &Path, program: &str, arguments: &str) {
    let mut command = Command::new(program);
    command.current_dir(dir).env("RUSTC_BOOTSTRAP", "1").args(["--edition", "2024"]);
    output(command.args(arguments.split(' '))).unwrap();
}
