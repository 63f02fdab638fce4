import { Governor, type GovernorSnapshot } from "./governor.ts";
import { Lane, type LaneOptions } from "./lane.ts";

export interface EndpointSnapshot extends GovernorSnapshot {
  baseUrl: string;
}

const sizeOf = (modelRequests: number | "auto"): number => (modelRequests === "auto" ? Infinity : modelRequests);

/** All of a host's model traffic: one governor for each base URL and key. */
export class ModelTraffic {
  private size: number;
  private readonly servesSessions: boolean;
  private readonly endpoints = new Map<string, { baseUrl: string; governor: Governor }>();

  /** A host that `servesSessions` keeps slots free of batches, for sessions that may come. */
  constructor(modelRequests: number | "auto", servesSessions = false) {
    this.servesSessions = servesSessions;
    this.size = sizeOf(modelRequests);
  }

  resize(modelRequests: number | "auto"): void {
    this.size = sizeOf(modelRequests);
    for (const { governor } of this.endpoints.values()) governor.resize(this.size);
  }

  snapshot(): EndpointSnapshot[] {
    return [...this.endpoints.values()].map(({ baseUrl, governor }) => ({ baseUrl, ...governor.snapshot() }));
  }

  lane(options: LaneOptions): Lane {
    return new Lane(this.governorOf(options.endpoint), options);
  }

  governorOf({ baseUrl, apiKey = "" }: LaneOptions["endpoint"]): Governor {
    const key = `${baseUrl} ${apiKey}`;
    const known = this.endpoints.get(key) ?? { baseUrl, governor: new Governor(this.size, this.servesSessions) };
    this.endpoints.set(key, known);
    return known.governor;
  }
}
