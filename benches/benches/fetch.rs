//! Whole fetches over loopback, each verified with both signatures.

use criterion::{Criterion, criterion_group, criterion_main};
use npamp_benches::{LARGE, SMALL, both_signatures, client, runtime, serve};
use npamp_net::{Role, Transport};

fn fetches(criterion: &mut Criterion) {
    let (runtime, client, policy) = (runtime(), client(), both_signatures());
    for len in [SMALL, LARGE] {
        let mut locator = serve(len);
        for transport in [Transport::Tcp, Transport::Quic] {
            locator.transport = transport;
            let mut group = criterion.benchmark_group(format!("{transport}/{len}"));
            group.bench_function("cold", |bencher| {
                bencher.iter(|| runtime.block_on(client.fetch(&locator, &policy)).unwrap())
            });
            let remote = runtime.block_on(client.connect(&locator)).unwrap();
            assert_eq!(remote.association().transport(), transport);
            group.bench_function("warm", |bencher| {
                bencher.iter(|| runtime.block_on(remote.fetch(Role::Main, &policy)).unwrap())
            });
        }
    }
}

criterion_group!(fetch, fetches);
criterion_main!(fetch);
