// Three methods with 60, 30 and 10% of the work, for ROUNDS rounds.
public class Split {
    static long spin(long sum, int count) {
        for (int i = 0; i < count; i++) sum = sum * 31 ^ i;
        return sum;
    }

    static long large(long sum) { return spin(sum, 60_000); }  // large
    static long medium(long sum) { return spin(sum, 30_000); }
    static long small(long sum) { return spin(sum, 10_000); }

    public static void main(String[] words) {
        System.out.println("ready");
        long sum = 1;
        for (long left = 100 * Long.parseLong(words[0]); left > 0; left--) sum = small(medium(large(sum)));
        System.out.println(sum);
    }
}
