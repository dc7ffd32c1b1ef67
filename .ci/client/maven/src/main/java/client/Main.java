package client;

import gpuev.Gpuev;
import java.util.concurrent.TimeUnit;

public final class Main {
    private Main() {}

    public static void main(String[] arguments) throws InterruptedException {
        boolean finished = Gpuev.await(0, 5, TimeUnit.SECONDS);
        System.out.println((finished ? "done, " : "late, ") + Gpuev.describe());
    }
}
