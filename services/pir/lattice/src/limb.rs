//! A polynomial modulo one prime, and arithmetic that the compiler can vectorise.

use std::{
    cell::RefCell,
    ops::{Deref, DerefMut},
    sync::LazyLock,
};

use fhe_util::inverse;
use tfhe_ntt::prime32::Plan;

use crate::parameters::{DEGREE, PRIMES};

pub(crate) static PRIME: LazyLock<[Prime; 3]> = LazyLock::new(|| PRIMES.map(Prime::new));

/// Two polynomials, each modulo two primes, all transformed.
pub(crate) type Ciphertext = [[Limb; 2]; 2];

/// An answer takes up to this many limbs, and fresh memory for each would cost a tenth of its time.
const MOST_SPARES: usize = 2048;

thread_local! {
    static SPARES: RefCell<Vec<Box<Aligned>>> = const { RefCell::new(Vec::new()) };
}

/// It has its memory until it is dropped.
pub(crate) struct Limb(Option<Box<Aligned>>);

#[repr(align(64))]
struct Aligned([u32; DEGREE]);

impl Limb {
    /// To be overwritten. It may hold an earlier limb's coefficients, none of which are secret.
    pub(crate) fn any() -> Self {
        let spare = SPARES.with_borrow_mut(Vec::pop);
        Self(spare.or_else(|| Some(Box::new(Aligned([0; DEGREE])))))
    }
}

impl Drop for Limb {
    fn drop(&mut self) {
        let keep = |spares: &RefCell<Vec<_>>| {
            let mut spares = spares.borrow_mut();
            let has_room = spares.len() < MOST_SPARES;
            spares.extend(self.0.take().filter(|_| has_room));
        };
        // A thread that is ending has no spares.
        SPARES.try_with(keep).ok();
    }
}

impl Deref for Limb {
    type Target = [u32; DEGREE];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0.as_ref().expect("it is not dropped").0
    }
}

impl DerefMut for Limb {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0.as_mut().expect("it is not dropped").0
    }
}

/// Two polynomials, to be overwritten.
pub(crate) fn any_pair<const PRIMES: usize>() -> [[Limb; PRIMES]; 2] {
    [(); 2].map(|()| [(); PRIMES].map(|()| Limb::any()))
}

/// Sets each coefficient to a function of its position, with AVX2 or AVX-512 where the processor has them.
#[inline(always)]
pub(crate) fn fill(limb: &mut [u32; DEGREE], coefficient: impl Fn(usize, u32) -> u32) {
    vectorised(
        #[inline(always)]
        move || {
            for (at, value) in limb.iter_mut().enumerate() {
                *value = coefficient(at, *value);
            }
        },
    );
}

/// Compiles `work` once more for the processor's vector instructions. It must be inlined whole.
#[inline(always)]
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

pub(crate) struct Prime {
    pub(crate) modulus: Modulus,
    pub(crate) ntt: Plan,
    /// A factor that makes up for the inverse transform, which multiplies by the degree.
    pub(crate) per_degree: u32,
}

impl Prime {
    fn new(prime: u32) -> Self {
        let modulus = Modulus::new(prime);
        Self {
            modulus,
            ntt: Plan::try_new(DEGREE, prime).expect("the prime has the roots of unity"),
            per_degree: modulus.factor(modulus.inverse(DEGREE as u32)),
        }
    }

    pub(crate) fn transformed(&self, mut limb: Limb) -> Limb {
        self.ntt.fwd(&mut *limb);
        limb
    }

    /// Transforms residues of another prime, each taken as the number nearest to zero.
    pub(crate) fn lift(&self, residues: &[u32; DEGREE], of: Modulus, out: &mut Limb) {
        let modulus = self.modulus;
        fill(out, move |at, _| modulus.lift(residues[at], of));
        self.ntt.fwd(&mut **out);
    }
}

/// Montgomery arithmetic with R = 2^32. A **factor** is a residue that has been multiplied by R.
#[derive(Clone, Copy)]
pub(crate) struct Modulus {
    pub(crate) value: u32,
    negated_inverse: u32,
}

impl Modulus {
    fn new(value: u32) -> Self {
        // Newton's method doubles the correct bits each time.
        let step = |x: u32, _| x.wrapping_mul(2u32.wrapping_sub(value.wrapping_mul(x)));
        Self {
            value,
            negated_inverse: (0..5).fold(1, step).wrapping_neg(),
        }
    }

    pub(crate) fn inverse(self, number: u32) -> u32 {
        inverse(number.into(), self.value.into()).expect("the modulus is prime") as u32
    }

    pub(crate) fn factor(self, residue: u32) -> u32 {
        ((u64::from(residue) << 32) % u64::from(self.value)) as u32
    }

    /// For a number below twice the modulus.
    #[inline(always)]
    pub(crate) fn fold(self, number: u32) -> u32 {
        number.min(number.wrapping_sub(self.value))
    }

    #[inline(always)]
    pub(crate) fn add(self, a: u32, b: u32) -> u32 {
        self.fold(a + b)
    }

    #[inline(always)]
    pub(crate) fn subtract(self, a: u32, b: u32) -> u32 {
        self.fold(a + self.value - b)
    }

    /// Divides by R. The result is below `wide / R` plus the modulus.
    #[inline(always)]
    pub(crate) fn reduce(self, wide: u64) -> u32 {
        let multiple = (wide as u32).wrapping_mul(self.negated_inverse);
        ((wide + product(multiple, self.value)) >> 32) as u32
    }

    #[inline(always)]
    pub(crate) fn multiply(self, number: u32, factor: u32) -> u32 {
        self.fold(self.reduce(product(number, factor)))
    }

    /// Residues that were never negative would let a table's contents add their noise up.
    #[inline(always)]
    pub(crate) fn lift(self, residue: u32, of: Self) -> u32 {
        match residue > of.value / 2 {
            true => residue + self.value - of.value,
            false => residue,
        }
    }
}

#[inline(always)]
pub(crate) fn product(a: u32, b: u32) -> u64 {
    u64::from(a) * u64::from(b)
}
