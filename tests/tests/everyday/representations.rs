//! Floats that travel beside other widths, or as integers and bytes.

use std::hint::black_box;

use zymase_tests::assert_close;
use zymase_tests::modes::grad;

#[test]
fn structs_that_mix_widths_copied_whole() {
    #[derive(Clone, Copy, zymase::Differentiable)]
    struct Particle {
        charge: f32,
        kind: u8,
        mass: f64,
        spin: f32,
        count: u16,
    }

    #[inline(never)]
    fn flipped(particle: Particle) -> Particle {
        Particle { charge: particle.spin, spin: 2.0 * particle.charge, ..particle }
    }

    let particles = vec![Particle { charge: 2.0, kind: 1, mass: 3.0, spin: 5.0, count: 7 }; 2];
    let loss = |particles: &Vec<Particle>| {
        let mut copy = particles.clone();
        copy[1] = flipped(copy[1]);
        copy.iter().map(|p| f64::from(p.charge * f32::from(p.count)) * p.mass + f64::from(p.spin)).sum::<f64>()
    };
    assert_close(&grad(loss, &particles), &[21.0, 14.0, 1.0, 2.0, 35.0, 21.0]);
}

#[test]
fn floats_stored_as_integers() {
    let loss = |x: &[f64]| {
        let mut words: Vec<u64> = x.iter().map(|x| x.to_bits()).collect();
        words.push(10.0_f64.to_bits());
        words.reverse();
        black_box(&words).iter().map(|&word| f64::from_bits(word)).product::<f64>()
    };
    assert_close(&grad(loss, &[2.0, 3.0, 5.0][..]), &[150.0, 100.0, 60.0]);
}

#[test]
fn floats_written_to_a_byte_buffer_at_odd_offsets() {
    let loss = |&(wide, narrow): &(f64, f32)| {
        let mut message = vec![1_u8];
        message.extend_from_slice(&wide.to_le_bytes());
        message.extend(narrow.to_le_bytes());
        let message = black_box(message);
        let wide = f64::from_le_bytes(message[1..9].try_into().unwrap());
        wide * wide * f64::from(f32::from_le_bytes(message[9..].try_into().unwrap()))
    };
    assert_close(&grad(loss, &(3.0, 5.0)), &[30.0, 9.0]);
}

#[test]
fn floats_in_network_byte_order() {
    let loss = |&x: &f64| f64::from_be_bytes(black_box((x * x).to_be_bytes())) * x;
    assert_close(&grad(loss, &2.0), &[12.0]);
}

#[test]
fn two_narrow_floats_packed_into_a_word() {
    let loss = |&[a, b]: &[f32; 2]| {
        let word = black_box(u64::from(a.to_bits()) << 32 | u64::from(b.to_bits()));
        f32::from_bits((word >> 32) as u32).powi(2) * f32::from_bits(word as u32)
    };
    assert_close(&grad(loss, &[3.0, 5.0]), &[30.0, 9.0]);
}

#[test]
fn signs_that_come_from_data() {
    const SIGN: u64 = 1 << 63;
    let negate = black_box([true, false, true]);
    let loss = |x: &[f64; 3]| {
        let flipped = x.iter().zip(negate).map(|(x, negate)| f64::from_bits(x.to_bits() ^ u64::from(negate) << 63));
        let with_sign_of_second = f64::from_bits(x[0].to_bits() & !SIGN | x[1].to_bits() & SIGN);
        flipped.sum::<f64>() + 10.0 * with_sign_of_second
    };
    assert_close(&grad(loss, &[2.0, -3.0, -5.0]), &[-11.0, 1.0, -1.0]);
}
