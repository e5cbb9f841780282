import { gatewayCases } from '../sandbox/etcd/cases.ts';
import { startEtcd } from './support/etcd.ts';

gatewayCases(startEtcd);
