import { Counter, Gauge, type Registry } from 'prom-client';

/** prom-client's default set would sample the event loop every 10 ms, in a process that should be idle. */
export function addProcessMetrics(registry: Registry): void {
  new Counter({
    name: 'process_cpu_seconds_total',
    help: 'User and system CPU time.',
    registers: [registry],
    collect(): void {
      const { user, system } = process.cpuUsage();
      this.reset();
      this.inc((user + system) / 1e6);
    },
  });
  new Gauge({
    name: 'process_resident_memory_bytes',
    help: 'Resident memory.',
    registers: [registry],
    collect(): void {
      this.set(process.memoryUsage.rss());
    },
  });
}
